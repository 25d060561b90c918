SELECT DISTINCT s.label, e.label, t.label
FROM {edge} e JOIN {node} s ON s.id = e.source JOIN {node} t ON t.id = e.target
