"""What the data set's tables say of its people: visits, classes, scores and confounds."""
