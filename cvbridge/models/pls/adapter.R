# pls::plsr. Loaded after models/components/mvr.R.

register_mvr_model("pls", quote(pls::plsr), c("kernelpls", "widekernelpls", "oscorespls"))
