site_name: rankgauge
site_description: Exact, fast evaluation of ranked lists for recommenders, search and RAG.
site_dir: build/site
use_directory_urls: false # so that the pages also open from a folder
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false # it comes from another host, so Pygments colours the code
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - codehilite: { guess_lang: false, noclasses: true }
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Tutorials:
      - tutorials/recommenders.md
      - tutorials/sequences.md
      - tutorials/search.md
  - Your data:
      - inputs.md
      - files.md
      - splits.md
      - sessions.md
  - Evaluating:
      - models.md
      - baselines.md
      - training.md
      - retrieval.md # search.md would replace the page of search results
      - runs.md
      - scale.md
      - spark.md
  - Deciding:
      - comparing.md
      - why.md
      - reports.md
      - gate.md
  - Switching:
      - other-tools.md
      - coming-from.md
      - classic.md
      - upgrading.md
  - Reference:
      - metrics.md
      - api.md
      - command.md
      - saving.md
      - glossary.md
      - performance.md
      - architecture.md
