from fastmlp.training.batches import rows_of as rows_of
