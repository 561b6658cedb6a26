from importlib.util import find_spec

collect_ignore = (
    []
    if find_spec("accelerate")
    else ["test_train_command.py", "test_recipes.py", "test_ablations.py"]
)
