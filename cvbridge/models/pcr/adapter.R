# pls::pcr. Loaded after models/components/mvr.R.

register_mvr_model("pcr", quote(pls::pcr), "svdpc")
