# Zensical reads this file. scripts/docs gathers the pages in the folder `pages`, and runs it.
site_name: thesis-repro
docs_dir: pages
theme:
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [manual.css]
extra:
  polyfills: [iframe-worker.js]
markdown_extensions:
  - md_in_html
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true, inline_syntax: []}
  - formulas:Formulas
  - toc: {permalink: true}
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [!ENV CHECKOUT]
          options:
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Start here:
      - README.md
      - docs/installing.md
      - docs/tutorial.md
      - docs/glossary.md
      - examples/README.md
  - Guarantee a model's metrics:
      - docs/evaluate.md
      - docs/metrics.md
      - docs/predictors.md
  - Study your own network:
      - docs/certify.md
      - docs/risk-complexity.md
  - Train with a certificate:
      - docs/train.md
      - docs/tables.md
      - docs/backbones.md
      - docs/picking.md
      - docs/pac-bayes-model.md
      - docs/predicting.md
  - Regenerate the thesis:
      - docs/reproducing.md
      - docs/sweeps.md
      - figures/report.md
      - figures/claims.md
      - figures/ablations.md
      - figures/gallery.md
      - docs/records.md
  - For every job:
      - docs/checks.md
      - docs/groups.md
      - docs/losses.md
      - docs/verifying.md
      - docs/notebooks.md
      - docs/keras-backends.md
  - Theory:
      - docs/certificates.md
      - docs/monte-carlo.md
      - docs/betting.md
      - docs/metric-theorems.md
      - docs/ordered-tests.md
      - docs/compression.md
      - docs/private-certificate.md
      - docs/numerics.md
      - docs/methods.md
  - The replication's methods:
      - docs/replication.md
      - docs/chapter1.md
      - docs/chapter2.md
      - docs/chapter3.md
      - docs/talk.md
      - docs/corrections.md
  - Reference:
      - docs/api.md
      - docs/data.md
      - docs/columns.md
      - docs/models.md
      - docs/built-models.md
      - docs/scattering.md
      - docs/backbone-features.md
      - docs/data-checks.md
      - docs/results.md
      - docs/experiments.md
      - docs/reference.md
      - docs/benchmark.md
      - docs/development.md
      - docs/extending.md
      - docs/testing.md
      - CHANGELOG.md
