from .. import steps

STEPS: dict[str, steps.Step] = {}
