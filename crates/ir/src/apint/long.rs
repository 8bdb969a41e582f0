//! Long multiplication and division, on words with the least significant first.

/// `words` without its leading zeros.
pub(super) fn significant(words: &[u64]) -> &[u64] {
    &words[..words.iter().rposition(|&word| word != 0).map_or(0, |top| top + 1)]
}

/// The low `a.len()` words of the product.
pub(super) fn multiply(a: &[u64], b: &[u64]) -> Vec<u64> {
    let mut product = vec![0; a.len()];
    let b = significant(b);
    for (row, &digit) in a.iter().enumerate().filter(|&(_, &digit)| digit != 0) {
        let mut carry = 0;
        for (sum, &word) in product[row..].iter_mut().zip(b.iter().chain(&[0])) {
            (*sum, carry) = digit.carrying_mul_add(word, *sum, carry);
        }
    }
    product
}

/// Replaces `words` by `words * factor + addend`, and returns the word carried out.
pub(super) fn scale(words: &mut [u64], factor: u64, addend: u64) -> u64 {
    let mut carry = addend;
    for word in words {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
    carry
}

/// Divides in place, and returns the remainder.
pub(super) fn divide_by_word(words: &mut [u64], divisor: u64) -> u64 {
    let mut remainder = 0;
    for word in words.iter_mut().rev() {
        let pair = u128::from(remainder) << 64 | u128::from(*word);
        (*word, remainder) = ((pair / u128::from(divisor)) as u64, (pair % u128::from(divisor)) as u64);
    }
    remainder
}

/// The quotient and remainder. The divisor is not zero.
pub(super) fn divide(dividend: &[u64], divisor: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let (mut rest, mut divisor) = (significant(dividend).to_vec(), significant(divisor).to_vec());
    let length = divisor.len();
    // With the divisor's top bit set, a digit guessed from the top words is at most two too large.
    let factor = 1 << divisor[length - 1].leading_zeros();
    scale(&mut divisor, factor, 0);
    let carry = scale(&mut rest, factor, 0);
    rest.push(carry);
    let top = u128::from(divisor[length - 1]);
    divisor.push(0);

    let mut quotient = vec![0; rest.len().saturating_sub(length)];
    for (place, digit) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[place..=place + length];
        let leading = u128::from(window[length]) << 64 | u128::from(window[length - 1]);
        *digit = u64::try_from(leading / top).unwrap_or(u64::MAX);
        let mut negative = subtract_multiple(window, &divisor, *digit);
        while negative {
            *digit -= 1;
            negative = !add_back(window, &divisor);
        }
    }
    divide_by_word(&mut rest, factor);
    (quotient, rest)
}

/// Returns whether the difference is negative.
fn subtract_multiple(window: &mut [u64], divisor: &[u64], digit: u64) -> bool {
    let (mut carry, mut borrow) = (0, false);
    for (word, &part) in window.iter_mut().zip(divisor) {
        let product;
        (product, carry) = part.carrying_mul(digit, carry);
        (*word, borrow) = word.borrowing_sub(product, borrow);
    }
    borrow
}

/// Returns the carry out.
fn add_back(window: &mut [u64], divisor: &[u64]) -> bool {
    let mut carry = false;
    for (word, &part) in window.iter_mut().zip(divisor) {
        (*word, carry) = word.carrying_add(part, carry);
    }
    carry
}
