# The papers' settings, as changes to `standard`. They need a GPU.
validation: {inner_fits: 0}
patches:
  sampling: {placement: inscribed, near_symptoms: 0.0}
  total: null
  overlap: 0.5
  threshold: 0.8
  backbone: {model: M, size: 380, features: top}
  # ISD4L gives neither its optimiser nor the width of its head.
  training: {tune: all, hidden: 128, dropout: 0.0, epochs: 100, min_steps: 1, max_steps: null, batch: 32,
    learning_rate: 0.0001, cosine: false, weight_decay: 0.0}
classifier:
  zooms: [1.0]
  views: 1
  joined_with: null
  centre_crop: true
  backbone: {model: S, size: 512, features: top}
  # HODRF gives neither its epochs nor its batch size.
  training: {tune: all, dropout: 0.2, balanced: false, epochs: 50, min_steps: 1, max_steps: null, batch: 16,
    learning_rate: 0.00001, cosine: false, weight_decay: 0.0001, rotate: true}
detector:
  # Ultralytics has no YOLOv7-w6. This is its nearest model for large inputs.
  weights: yolov5l6u.pt
  model: yolov5l-p6
  size: 1472
  max_long_side: 1472
  centre_crop: true
  backgrounds: false
  epochs: 100
  max_steps: null
  batch: 8
  optimizer: SGD
  learning_rate: 0.01
  mosaic: 0.0
  weather: true
two_stage: {regions: yolo, side: 0.347826, fit_region: false, max_regions: 300, crops: 0, vote: majority}
