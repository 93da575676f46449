"""The HTML report and the plots: their sections, their charts, and the page."""
