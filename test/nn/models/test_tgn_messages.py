import copy
import pickle

import pytest
import torch

from torch_geometric.nn.models import tgn

NODES = torch.arange(5)


def build():
    return tgn.TGNMemory(5, 2, 4, 2, tgn.IdentityMessage(2, 4, 2),
                         tgn.MeanAggregator())


def feed(model, src, dst, t):
    src, dst, t = map(torch.tensor, (src, dst, t))
    model.update_state(src, dst, t, torch.stack([src, t], dim=1).sin())
    return model


def used(training):
    model = feed(build().train(training), [2, 0, 2], [1, 3, 0], [1, 2, 3])
    return feed(model, [1], [2], [5])


def loaded(model, before=True):
    other = feed(build().train(before), [4], [3], [9])
    other.load_state_dict(dict(model.state_dict()))
    return other.train(model.training)


def future(model):
    now = [x.clone() for x in model(NODES)]
    return now, feed(model, [0], [1], [7])(NODES), model.eval()(NODES)


@pytest.mark.parametrize('training', [True, False])
@pytest.mark.parametrize('route', [
    loaded, lambda model: loaded(model, before=False), copy.deepcopy,
    lambda model: pickle.loads(pickle.dumps(model))
])
def test_a_copy_has_the_same_future(route, training):
    model = used(training)
    other = route(model)
    torch.testing.assert_close(future(other), future(model))


def test_waiting_messages_reach_a_model_in_eval_mode():
    model, other = used(True), build().eval()
    other.load_state_dict(model.state_dict())
    torch.testing.assert_close(other(NODES), model.eval()(NODES))


def test_a_change_of_mode_applies_no_message_twice():
    model = used(False)
    expected = [x.clone() for x in model(NODES)]
    torch.testing.assert_close(model.train().eval()(NODES), expected)

    idle = model.gru(torch.zeros(5, 12), expected[0])
    torch.testing.assert_close(model.train()(NODES)[0], idle)


def test_a_checkpoint_without_messages():
    model, other = used(True).eval(), used(True)
    state = model.state_dict()
    assert state.keys() == build().state_dict().keys()
    other.load_state_dict(state)
    torch.testing.assert_close(other.eval()(NODES), model(NODES))


def test_incomplete_messages_are_refused():
    state = used(True).state_dict()
    del state['msg_d_store.t']
    with pytest.raises(ValueError, match='incomplete'):
        build().load_state_dict(state)


def test_messages_move_with_the_model():
    model = used(True).double()
    assert model.state_dict()['msg_s_store.raw_msg'].dtype == torch.double
