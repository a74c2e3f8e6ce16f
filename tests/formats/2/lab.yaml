dataset: {source: graph.csv}
embedding: {scale: 0.3}
device: {kind: imported}
