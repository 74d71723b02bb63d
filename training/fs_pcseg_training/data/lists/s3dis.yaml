# AttMPTI's ids and folds. Fold N is the one that is tested in the papers' column SN.
classes: [ceiling, floor, wall, beam, column, window, door, table, chair, sofa, bookcase, board, clutter]
background: [clutter]
folds:
  - [beam, board, bookcase, ceiling, chair, column]
  - [door, floor, sofa, table, wall, window]
