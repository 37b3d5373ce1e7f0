import importlib
import sys

from parts import PARTS
from parts.job import Job, Results, Skip

if __name__ == "__main__":
    name, job = sys.argv[1], Job.from_json(sys.argv[2])
    module, function = PARTS[name].function.split(".")
    results = Results(job.results_file(name))
    try:
        getattr(importlib.import_module(f"parts.{module}"), function)(job, results)
    except Skip as reason:
        results.skip(str(reason))
