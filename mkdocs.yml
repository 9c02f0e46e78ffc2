site_name: graphmetric
site_description: Learn a distance metric that explains a graph, with bounds that hold.
# With these two settings the site opens from its files, and loads nothing from elsewhere.
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.sections]
extra_css: [style.css]

nav:
  - Home: index.md
  - Guides:
      - solver-authors.md
      - reproduction.md
      - Teaching and learning:
          - lessons/index.md
          - lessons/1-graph-to-sdp.md
          - lessons/2-duality.md
          - lessons/3-pairs-and-rates.md
          - lessons/4-b-matching.md
          - lessons/5-write-a-solver.md
          - lessons/6-change-the-program.md
      - your-own-graph.md
  - Reference:
      - formulations.md
      - solving.md
      - networks.md
      - commands.md
      - formats.md
      - measurements.md
      - architecture.md
  - API:
      - api.md
      - api/graphs.md
      - api/solving.md
      - api/oracle.md
      - api/estimator.md
      - api/networks.md

exclude_docs: |
  /hooks/
  /figures/*.md
  /figures/*/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/hooks/notebooks.py, docs/hooks/mathml.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [reference]
          options:
            docstring_options: {returns_multiple_items: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            line_length: 96
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
