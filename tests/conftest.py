from hypothesis import HealthCheck, settings

# Seeded, and never judged by the clock.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
