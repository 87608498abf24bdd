"""Compare any number of random cases with live R: `cd tests && python -m random_parity 5000`."""

import argparse
import sys
import traceback
from collections import Counter

from random_parity.cases import generate_case
from random_parity.comparison import FAILS, Verdict, compare_with_r

from cvbridge.bridge import get_shared_session

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int)
parser.add_argument("--start", type=int, default=0, help="the number of the first case")
parser.add_argument("--verbose", action="store_true", help="print every case, not only the failures")
options = parser.parse_args()

r, outcomes, series_count = get_shared_session(), Counter(), 0
has_daag = r.call("function() requireNamespace('DAAG', quietly = TRUE)")
for number in range(options.start, options.start + options.count):
    case = generate_case(number)
    if case.method != "cv_glm" and not has_daag:
        outcomes["skipped, as R lacks DAAG"] += 1
        continue
    try:
        verdict = compare_with_r(r, case)
    except Exception:
        verdict = Verdict(FAILS, traceback.format_exc(-1))
    outcomes[verdict.outcome] += 1
    series_count += verdict.used_series
    if options.verbose or verdict.outcome == FAILS:
        print(f"{verdict.outcome}: {case}\n    {verdict.detail}", flush=True)
for outcome, count in outcomes.most_common():
    print(f"{count:7,}  {outcome}")
print(f"{series_count:7,}  of these used the series")
sys.exit(FAILS in outcomes)
