"""The numbers behind the explorer's views and `fastmlp.plot`, each computed in one place. Nothing here draws.

| Module | Computes |
|---|---|
| `models` | what every kind of model has: a network, classes, answers, a history |
| `neurons`, `drawing` | weight pictures, one neuron's sum, the pixels behind an answer; strokes into pictures |
| `surfaces`, `descent` | answers over a plane of inputs; the cost over a plane of parameters |
| `mistakes` | the confusion matrix, and each column's importance |
| `datasets`, `points`, `design`, `stepwise` | what the explorer trains on, with what, and a step at a time |
"""
