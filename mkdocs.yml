# The manual's site, which tools/build_site.py has Zensical build. It asks nothing of the network.
site_name: Limbwork
use_directory_urls: false
validation: {invalid_links: true, invalid_link_anchors: true}
extra_css: [site.css]
extra: {generator: false}

theme:
  font: false
  features: [navigation.footer, content.code.copy, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

plugins:
  - search: {separator: '[\s\-,:;=/()\[\]"]+|\.(?!\d)'}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's rule, so that one anchor serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - install.md
  - Robot builders:
      - "Tutorial: an ankle": tutorials/ankle.md
      - ankle.md
      - ankle-nodes.md
      - robot.md
      - mechanisms.md
      - mechanism-nodes.md
      - calibration.md
      - export.md
      - serial-model.md
      - from-ankle-kinematics.md
  - Gait labs:
      - "Tutorial: a gait study": tutorials/gait.md
      - marker-ik.md
      - scale-and-id.md
      - gait.md
      - adjust.md
      - predicted-loads.md
      - muscles.md
      - analyze.md
      - study.md
      - report.md
      - from-opensim.md
  - Markerless tracking:
      - "Tutorial: markerless data": tutorials/markerless.md
      - markerless.md
      - pose2sim-and-opencap.md
      - seqik.md
      - from-seqikpy.md
  - Motor control:
      - "Tutorial: training the arm": tutorials/arm.md
      - muscle-arm.md
      - arm-tasks.md
      - handwriting.md
  - For everyone:
      - views.md
      - models.md
      - dynamics.md
      - trajectories.md
      - files.md
      - bags-and-hdf5.md
      - ros.md
      - from-biorbd.md
  - Reference:
      - commands.md
      - settings.md
      - keys.md
      - warnings.md
      - nodes.md
      - api.md
      - conventions.md
      - glossary.md
      - figures.md
      - architecture.md
