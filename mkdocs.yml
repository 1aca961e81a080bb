site_name: fairmark
site_description: Tells whether one image-analysis algorithm is really better than another.
site_dir: build/manual
use_directory_urls: false  # so that the pages also open as files
strict: true
exclude_docs: /tools/
hooks: [docs/tools/hooks.py]
watch: [CHANGELOG.md, CONTRIBUTING.md, examples]
extra_css: [manual.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # or it would fetch them from another host
  features: [content.code.copy, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: indigo }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo }

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Home: index.md
  - Installing: install.md
  - Tutorial: tutorial.md
  - Guides:
      - Scoring a task:
          - guides/segmentation.md
          - guides/official-scores.md
          - guides/classification.md
          - guides/boxes.md
          - guides/landmarks.md
          - guides/detection.md
          - guides/retrieval.md
          - guides/annotation.md
      - Comparing:
          - guides/comparing.md
          - guides/claims.md
          - guides/report-and-viewer.md
          - guides/baselines.md
          - guides/annotation-study.md
      - Python and large jobs:
          - guides/python.md
          - guides/training.md
          - guides/cluster.md
      - Replacing another tool:
          - guides/medpy-and-monai.md
          - guides/trec-eval.md
          - guides/evaluate-segmentation.md
      - Challenges:
          - guides/hosting.md
          - guides/entering.md
          - guides/code-entries.md
          - guides/judging.md
          - guides/large-sites.md
      - Worked examples:
          - A BraTS comparison: examples/brats.md
          - A classifier with calibration: examples/cifar10_calibration.md
          - A nodule detector: examples/luna16_detector.md
  - Explanations:
      - explanations/verdicts.md
      - explanations/statuses.md
      - explanations/conventions.md
      - explanations/files.md
      - explanations/annotation-study.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/metrics.md
      - reference/statistics.md
      - reference/protocols.md
      - reference/lesions-and-shapes.md
      - reference/annotation-scoring.md
      - reference/evaluate-segmentation.md
      - reference/tables.md
      - reference/label-maps.md
      - reference/task-files.md
      - reference/runs.md
      - reference/collections.md
      - reference/score-tables.md
      - reference/results.md
      - reference/limits.md
      - reference/baselines.md
      - reference/models.md
      - reference/descriptors.md
      - reference/experiments.md
      - reference/challenge-file.md
      - reference/site.md
      - reference/http-api.md
      - reference/benchmarks.md
      - reference/study.md
  - Upgrading: CHANGELOG.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
