"""Whether one system is really better than another: pairing users, testing, and the gate."""
