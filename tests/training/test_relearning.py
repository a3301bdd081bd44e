from dataclasses import replace

import pytest
import torch

import centernet
from centernet.models.checkpoint import build_model, transfer_weights
from centernet.training.config import TrainConfig
from centernet.training.relearning import open_to_new_classes


def taken_from_person(**changes):
    person = centernet.load_model("person")
    model = build_model(replace(person.spec, **changes)).eval()
    transfer_weights(person, model)
    return model, person


def test_shorter_filters_find_the_known_class_as_before():
    torch.manual_seed(0)
    (model, person), images = taken_from_person(classes=["dog", "Person"]), torch.rand(1, 3, 64, 96)
    assert open_to_new_classes(TrainConfig(), model, person).recipe.head_rate > 1
    assert model.network.context[0].weight.norm() < person.network.context[0].weight.norm() / 4
    ours, theirs = model.network(images), person.network(images)
    torch.testing.assert_close(ours.heat[:, 1:], theirs.heat, atol=0.05, rtol=0)
    torch.testing.assert_close(ours.edges, theirs.edges, atol=0.05, rtol=0)
    assert torch.cosine_similarity(*model.network.heat.weight.flatten(1), dim=0) > 0.9


def test_a_model_that_knows_every_class_is_left_alone():
    model, person = taken_from_person(classes=["Person"])
    assert open_to_new_classes(TrainConfig(), model, person) == TrainConfig()
    torch.testing.assert_close(model.state_dict(), person.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("stride", [4, 8])
def test_the_users_head_rate_stands(stride):
    model, person = taken_from_person(classes=["dog"], stride=stride)
    assert open_to_new_classes(TrainConfig(head_rate=2), model, person).recipe.head_rate == 2
