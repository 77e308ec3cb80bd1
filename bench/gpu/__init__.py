"""The jobs of the GPU check. Run one alone with ``python -m bench.gpu NAME``.

To add a benchmark, write a module here with ``run(gpu)``, which prints Markdown, and list it below.
"""

# Module -> (heading, time limit in seconds)
BENCHMARKS = {
    "first_call": ("First call", 25),
    "fast_smote": ("FastSMOTE speed", 55),
    "neighbors": ("Neighbour search speed", 40),
    "samplers": ("SMOTE, LeafSMOTE and CrossoverSMOTE speed", 35),
    "tables": ("Integers, mixed columns and many classes", 18),
    "cleaning": ("SMOTEENN and cleaning speed", 35),
    "memory": ("Peak device memory", 25),
    "crossover": ("When host data gains by a GPU", 45),
}
