"""rankgauge trec-eval: trec_eval's flags, measures and lines, over our metrics."""
