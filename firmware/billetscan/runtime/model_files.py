"""Where the models that were taught from the panel lie, and which is in force."""

from pathlib import Path

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.plc.activations import FILE_NAME, Activations

MODELS_FOLDER = "taught"


def model_path(config: Config, name: str) -> Path:
    return Path(config.state_dir, MODELS_FOLDER, name, "model.json")


def model_in_force(config: Config, recipe: str) -> str:
    """For `load_model`: the one that was activated from the panel, or else the configured one."""
    activations = Activations(config)
    if activations.failing:
        raise InputError(f"without {Path(config.state_dir, FILE_NAME)}, the box's model is unknown")
    taught = activations.models.get(recipe)
    return str(model_path(config, taught[-1])) if taught else config.recipes[recipe].model
