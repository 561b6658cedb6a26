from jobs.long import quick_engine, short_parts  # noqa: F401
