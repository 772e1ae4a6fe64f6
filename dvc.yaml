# The stages are fixed. The first one plans which methods the data allows, and a skipped stage writes an empty result.
# Each depends on the whole library; work that a change does not touch is found done in .leafscout/jobs.
vars:
  - leafscout_format: 2  # `leafscout upgrade` sets this

stages:
  catalog:
    desc: Read and check the photos, and plan the methods and splits
    cmd: python stages/catalog.py
    deps: [stages/catalog.py, src/leafscout, data/raw]
    params: [seed, methods, labels, masks, validation, detector.weights, patches.backbone.weights, classifier.backbone.weights, classifier.joined_with]
    outs:
      - data/catalog
      # Through these links, DVC notices a new version of a library, or a change in a local weights file.
      # The first is the library's own file, which `persist` keeps DVC from deleting.
      - data/links/libraries/WHEEL: {cache: false, persist: true}
      - data/links/patches_weights: {cache: false}
      - data/links/classifier_weights: {cache: false}
      - data/links/joined_weights: {cache: false}
      - data/links/detector_weights: {cache: false}
  extract:
    desc: Cut random rotated patches into a shard for each photo
    cmd: python stages/extract.py
    deps: [stages/extract.py, src/leafscout, data/catalog]
    params: [seed, patches.sampling, patches.total, patches.backbone.size]
    outs: [data/patches]
  patches:
    desc: Validate and fit the patch classifier (ISD4L)
    cmd: python stages/patches.py
    deps: [stages/patches.py, src/leafscout, data/catalog, data/patches]
    params: [seed, validation, patches, precision]
    outs: [data/patch_fits]
  detector:
    desc: Fit YOLO, to find regions and as a baseline
    cmd: python stages/detector.py
    deps: [stages/detector.py, src/leafscout, data/catalog]
    params: [seed, validation, detector, two_stage.regions, precision]
    outs: [data/detector_fits]
  lesions:
    desc: Fit the head that marks symptoms pixel by pixel, for severity and counts
    cmd: python stages/lesions.py
    deps: [stages/lesions.py, src/leafscout, data/catalog]
    params: [seed, validation, lesions, two_stage.regions, patches.backbone, precision]
    outs: [data/lesion_fits]
  classifier:
    desc: Fit EfficientNetV2, as HODRF's second stage and as a baseline
    cmd: python stages/classifier.py
    deps: [stages/classifier.py, src/leafscout, data/catalog, data/detector_fits, data/lesion_fits]
    params: [seed, validation, classifier, two_stage, precision]
    outs: [data/classifier_fits]
  evaluate:
    desc: Score every method on the held-out photos, and assemble the model
    cmd: python stages/evaluate.py
    deps:
      - stages/evaluate.py
      - src/leafscout
      - data/catalog
      - data/patch_fits
      - data/detector_fits
      - data/classifier_fits
      - data/lesion_fits
    params: [seed, validation, patches.backbone, precision]
    # With `persist`, DVC leaves the last results in place until new ones are whole.
    outs:
      - models: {persist: true}
      - reports/results.json: {persist: true}
      - reports/metrics.json: {persist: true}
      - reports/tables: {persist: true}
  report:
    desc: Write the training report
    cmd: python stages/report.py
    deps: [stages/report.py, src/leafscout, data/catalog, data/patches, reports/results.json, models]
    outs:
      - reports/index.html: {persist: true}
  publish:
    desc: Log the runs to MLflow and register the model
    cmd: python stages/publish.py
    deps: [stages/publish.py, src/leafscout, models, reports/results.json, reports/index.html]

metrics:
  - reports/metrics.json

plots:
  - Accuracy by fold:
      template: bar_horizontal
      x: {reports/tables/folds.csv: window_accuracy}
      y: {reports/tables/folds.csv: fold}
  - Macro F1 by method:
      template: bar_horizontal
      x: {reports/tables/methods.csv: macro_f1}
      y: {reports/tables/methods.csv: name}
  - Confusion of the default method:
      template: confusion
      x: {reports/tables/default_predictions.csv: label}
      y: {reports/tables/default_predictions.csv: diagnosis}
  - Disease found against false alarms:
      x: {reports/tables/trade_off.csv: false_alarm_rate}
      y: {reports/tables/trade_off.csv: sensitivity}
  - Measured against true severity:
      template: scatter
      x: {reports/tables/severity.csv: 'true'}
      y: {reports/tables/severity.csv: measured}
  - Measured against true counts:
      template: scatter
      x: {reports/tables/counts.csv: 'true'}
      y: {reports/tables/counts.csv: measured}
