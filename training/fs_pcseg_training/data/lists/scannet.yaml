# AttMPTI's ids and folds, which are not the official benchmark's. `refridgerator` is its spelling.
classes: [unannotated, wall, floor, chair, table, desk, bed, bookshelf, sofa, sink, bathtub, toilet, curtain, counter,
          door, window, shower curtain, refridgerator, picture, cabinet, otherfurniture]
unlabelled: [unannotated]
folds:
  - [bathtub, bed, bookshelf, cabinet, chair, counter, curtain, desk, door, floor]
  - [otherfurniture, picture, refridgerator, shower curtain, sink, sofa, table, toilet, wall, window]
