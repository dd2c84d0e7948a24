"""What most often helps against each way of making a NaN."""
import torch

_IN_FLOAT32 = ('Run this part in float32, with the decorator '
               "'torch_geometric.amp.custom_fwd(cast_inputs=torch.float32)', "
               'or use bfloat16.')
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
    ('div', 'reciprocal', 'rsqrt'):
    'A divisor is zero, as for an isolated node or a zero row. Clamp it from '
    'below. In float16, an epsilon under 6e-8 is zero.',
    ('log', 'log2', 'log10', 'xlogy'):
    "The argument is not positive. Use 'log_softmax', 'logsigmoid' or a loss "
    'on logits, or clamp it from below.',
    ('sqrt', 'pow'):
    'The base is negative, or zero with a negative power. Clamp it from '
    'below.',
    ('exp', ):
    "Subtract the maximum first, as 'softmax' and 'logsumexp' do.",
    ('acos', 'asin', 'atanh'):
    'Rounding took the argument out of [-1, 1]. Clamp it to just inside.',
    ('mean', 'var', 'std'):
    'There are too few elements, as under an empty mask. Skip that case.',
}


def likely_cure(kind: str, operation: str, dtype: torch.dtype,
                backward: bool) -> str:
    if kind in _BY_KIND:
        return _BY_KIND[kind]
    is_overflow = kind in ('OVERFLOW', 'SCALED')
    if is_overflow and dtype == torch.float16:
        return f'float16 ends at 65,504. {_IN_FLOAT32}'
    if backward and not is_overflow:
        return ("The derivative is infinite here, as that of 'sqrt' at zero. "
                "Clamp the argument first: a later 'torch.where' is too late.")
    for names, cure in _BY_OPERATION.items():
        if operation in names and (not is_overflow or operation == 'exp'):
            return cure
    return ('The values have grown too large. Normalise the features, lower '
            'the learning rate, or clip the gradients.')
