dataset: {source: MUTAG, nodes: [14, 15]}
embedding: {scale: 0.3}
sampling: {shots: 100}
features: {kind: labelled, max_photons: 4}
evaluation: {folds: 2, inner_folds: 2, repeats: 1}
