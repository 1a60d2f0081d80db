# An exam problem of unknown difficulty, and whether it is solved.
difficulty: {easy: 0.2, medium: 0.5, hard: 0.3}
solved | difficulty: {easy: 0.9, medium: 0.7, hard: 0.3}
