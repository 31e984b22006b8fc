from hypothesis import HealthCheck, settings

# Seeded, and never judged by the clock.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# The run on Python 3.9 looks for what that version lacks, which the first examples show.
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=20)
