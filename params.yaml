# Every setting of the pipeline. An unknown key or a bad value is refused by name.
# A key that is left out has its value in the `standard` preset.
# `leafscout init --preset NAME` fills this file in; the repository's own copy holds `quick`, for the demo.

seed: 0
methods: null  # a list of patches, two_stage, classifier, detector, lesions; null for all that the data allows
precision: auto  # of the trained networks, in validation and diagnosis: auto (bf16 where the CPU has it) or f32
cache_gb: 20  # finished jobs kept in .leafscout/jobs; those unused longest go first

labels:
  healthy: healthy  # what this set calls its healthy class
  unlabelled: skip  # photos with no label: skip, or healthy
  map: {}  # mask values, shape names or labels, to a disease, symptom, plant, background or ignore
  folders: null  # what each level of folders is, such as label/field; null to tell from their names
  question: null  # the choice or attribute of an export that names the disease, or none; null to tell from its name
  exclude: []  # folders and files that are not to be read, such as [overlays, '*_leaf.png']

masks:
  symptom: null  # the mask value, or [r, g, b], that marks symptoms; null where masks have two values
  plant: null  # that of plant tissue without symptoms; with it, severity is a percent of the plant, not of the frame

validation:
  scheme: auto  # for `patches`: leave_one_out, k_fold, split (the photos pinned as test), or auto
  leave_one_out_up_to: 40  # with more photos or groups than this, auto means k_fold
  folds: 5  # of k_fold
  fields: []  # the fields to hold out; empty for each in turn
  share: 0.25  # held out at a time, where there is one field and nothing is pinned as test
  inner_folds: 4  # each fit splits its own training photos like this, for thresholds and choices
  inner_fits: 4  # how many of those splits are fitted; 0 leaves confidence uncalibrated
  every: 1  # validate afresh after this many added batches; the model is refitted after each

patches:  # ISD4L
  sampling:
    per_photo: 40  # rho
    side: [0.15, 0.25]  # of the photo's short side
    placement: anywhere  # or inscribed (the paper's blank-free rectangle), or grid (fixed and unrotated)
    near_symptoms: 0.35  # the share of a diseased photo's patches placed over a symptom
  total: 20000  # rho is halved until the set has at most this many patches; null for no limit
  window: 0.2  # of the photo's short side
  overlap: 0.05  # between the pieces that the network scores; 0.5 scores every window by itself
  threshold: null  # on the best window's score; null to choose it from out-of-fold scores
  backbone:
    model: B0  # EfficientNetV2: B0, S or M
    weights: imagenet  # or the path of timm's model.safetensors
    size: 96  # pixels
    features: cells  # cells (every 16-pixel cell is scored), top (the paper's pooling) or deep (two depths pooled, and rooted)
  training:
    tune: 0  # the backbone's last stages to fine-tune: 0 for none, a number, or all
    ridge: null  # with a frozen backbone, solve a linear discriminant with this penalty; only `alpha` and `balanced` then apply
    hidden: 64  # units of the head's dense layer; 0 for none
    dropout: 0.2
    loss: focal  # or cross_entropy
    alpha: 0.5  # the weight of healthy, against 1 - alpha for disease
    gamma: 2.0
    balanced: false  # weigh each label by its rarity
    epochs: 2
    min_steps: 40  # in each epoch; a small set is repeated
    max_steps: 150  # in each epoch; null for every example
    batch: 256
    learning_rate: 0.004
    cosine: true  # decay the learning rate
    weight_decay: 0.05
    rotate: false  # random flips and rotation, when fine-tuning

classifier:  # HODRF's second stage, and the whole-photo baseline; the keys mean the same as above
  zooms: [1.0]  # each photo is judged by these shares of its width and height, about its centre
  views: 2  # of each photo, to train on: itself at those zooms, and then varied ones
  centre_crop: false  # see only the central square, as the paper does
  backbone:
    model: B0
    weights: imagenet
    size: 128
    features: deep
  joined_with: null  # a second frozen backbone: a Hugging Face model's name or folder, or an .onnx or OpenVINO .xml file
  training:
    tune: 0
    ridge: 3.0
    hidden: 0
    dropout: 0.3
    loss: cross_entropy
    alpha: 0.5
    gamma: 2.0
    balanced: true
    epochs: 10
    min_steps: 20
    max_steps: 200
    batch: 64
    learning_rate: 0.001
    cosine: true
    weight_decay: 0.5
    rotate: false

detector:  # HODRF's first stage, and the multi-class baseline
  weights: scratch  # a name such as yolo11n.pt (COCO weights), a path, or scratch
  model: yolo11n  # the architecture, for scratch
  size: 128  # pixels of a tile
  max_long_side: 256  # a photo is scaled to suit its regions, up to this, and covered with tiles
  overlap: 0.08  # between tiles
  centre_crop: false  # see only the central square, as one tile
  backgrounds: true  # train on healthy photos too
  epochs: 40
  max_steps: 200  # fewer epochs where they would take more steps than this; null for no limit
  batch: 16
  optimizer: AdamW  # or SGD
  learning_rate: 0.003
  mosaic: 0.5
  weather: false  # the paper's median blur, CLAHE, fog and cutout

two_stage:
  regions: auto  # what finds them: yolo; or auto, which is `lesions` where the photos have masks or outlines
  side: 0.35  # l, as a share of what one tile covers
  fit_region: true  # grow the square to hold a larger region
  max_regions: 6  # the most confident ones vote
  crops: 4  # of each photo, that the classifier also trains on; more from a small set; 0 for whole photos only
  vote: auto  # majority, weighted, strongest; or auto, chosen with the whole-photo weight on the inner splits

lesions:  # marks every pixel, for severity and counts; on the model and weights of `patches.backbone`, frozen
  size: 96  # pixels of a tile
  window: null  # what a tile covers of the photo's short side; null to choose it from the size of the lesions
  lesion_pixels: 16  # that a typical lesion should then be across
  smallest_window: 0.2  # at the window, size and overlap of `patches`, the two share one pass of the backbone
  overlap: 0.05  # between tiles
  tiles: 12  # varied ones, of each training photo; fewer from a large set
  pixels: 3000  # drawn from those; likewise
  training:
    hidden: [32, 16]  # units of the head's dense layers
    noise: 0.5  # added to the backbone's features, in standard deviations
    steps: 200  # or three passes over the pixels, if that is more
    learning_rate: 0.007

promotion:  # when `retrain` replaces the champion
  gate_share: 0.2  # of each new batch, set aside to try the finished models on, unless as much is pinned as test
  max_f1_loss: 0.01  # of macro F1, against the champion and against the best champion so far
  max_ccc_loss: 0.02  # of the concordance of severity, or of counts where the model only counts
  max_extra_misses: 0  # diseased photos called healthy, beyond the champion's, with nothing gained for it
  min_diseased: 10  # photos to compare the two on
  min_healthy: 10
