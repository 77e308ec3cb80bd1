"""The jobs of the GPU check. Run one alone with ``python -m bench.gpu NAME``.

To add a benchmark, write a module here with ``run(gpu)``, which prints Markdown, and list it below.
"""

# Module -> (heading, time limit in seconds)
BENCHMARKS = {
    "first_call": ("First call", 35),
    "fast_smote": ("FastSMOTE speed", 70),
    "memory": ("Peak device memory", 30),
}
