# The same classes and folds as `scannet`, for files whose labels count from 1 to 20 in the official benchmark's order.
classes: [unannotated, wall, floor, cabinet, bed, chair, sofa, table, door, window, bookshelf, picture, counter, desk,
          curtain, refridgerator, shower curtain, toilet, sink, bathtub, otherfurniture]
unlabelled: [unannotated]
folds:
  - [bathtub, bed, bookshelf, cabinet, chair, counter, curtain, desk, door, floor]
  - [otherfurniture, picture, refridgerator, shower curtain, sink, sofa, table, toilet, wall, window]
