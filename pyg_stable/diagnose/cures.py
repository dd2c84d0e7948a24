"""What most often helps against each way of making a NaN."""
import torch

_IN_FLOAT32 = ('Run this part in float32, with the decorator '
               "'torch_geometric.amp.custom_fwd(cast_inputs=torch.float32)', "
               'or use bfloat16.')
_EMPTY = ('The selection is empty, so its mean is 0 / 0: a mask selects no '
          'element, or every label is ignored. Check the mask, or skip that '
          'case.')
_BY_KIND = {
    'DATA':
    'The model is not at fault. Fill in or drop these values: '
    "'data.validate(check_finite=True)' finds them.",
    'UNINITIALISED':
    "Initialise what 'torch.empty' made, before it is read.",
    'DELIBERATE':
    "A mask may hide a whole group, or be multiplied by zero. Use "
    "'masked_fill', and 'torch_geometric.utils.softmax', which allows that.",
}
_BY_OPERATION = {
    ('div', 'reciprocal', 'rsqrt', 'addcdiv', 'fmod', 'remainder'):
    'A divisor is zero, as for an isolated node, a zero row or an empty mask. '
    'Clamp it from below. In float16, an epsilon under 6e-8 is zero.',
    ('log', 'log2', 'log10', 'log1p', 'xlogy'):
    "The argument is not positive. Use 'log_softmax', 'logsigmoid' or a loss "
    'on logits, or clamp it from below.',
    ('sqrt', 'pow'):
    'The base is negative, or zero with a negative power. Clamp it from '
    'below.',
    ('exp', ):
    "Subtract the maximum first, as 'softmax' and 'logsumexp' do.",
    ('acos', 'asin', 'atanh'):
    'Rounding took the argument out of [-1, 1]. Clamp it to just inside.',
    ('mean', 'var', 'std', 'var_mean', 'std_mean'):
    'There are too few elements, as under an empty mask. Skip that case.',
}


def likely_cure(kind: str, operation: str, dtype: torch.dtype, backward: bool,
                is_empty: bool = False) -> str:
    if kind in _BY_KIND:
        return _BY_KIND[kind]
    if kind == 'NAN' and (is_empty or operation.startswith('nll_loss')):
        return _EMPTY
    is_overflow = kind in ('OVERFLOW', 'SCALED')
    if is_overflow and dtype == torch.float16:
        return f'float16 ends at 65,504. {_IN_FLOAT32}'
    if backward and not is_overflow:
        return ("The derivative is infinite here, as that of 'sqrt' at zero. "
                "Clamp the argument first: a later 'torch.where' is too late.")
    for names, cure in _BY_OPERATION.items():
        if operation.removeprefix('_foreach_') in names and (
                not is_overflow or operation == 'exp'):
            return cure
    if operation == '_ctc_loss':
        return "A target is too long for its input. Pass 'zero_infinity=True'."
    if kind == 'NAN' and not operation.endswith(('mm', 'sum', 'convolution')):
        return ('The operation is not defined for these inputs. Compare their '
                'ranges above with what it takes.')
    return ('The values have grown too large. Normalise the features, lower '
            'the learning rate, or clip the gradients.')
