"""FlowLens (Shi et al.): a flow-guided, clip-recurrent transformer."""
