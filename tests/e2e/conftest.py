from tests.support.chosen_model import model

__all__ = ["model"]
