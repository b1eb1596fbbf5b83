"""The user's own model: certify it, deploy the posterior, and verify the result."""
