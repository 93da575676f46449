"""Evaluation on Spark. Spark brings each user's rows together, and the core does the rest.

Spark never compares ids, so its casts decide nothing. It deals the rows of all inputs into shards
of whole users; each shard is read, matched and scored as on one machine; and the sums merge.
"""
