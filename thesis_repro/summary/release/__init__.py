"""These are the parts of the release record, which `summary.release_record` puts together."""
