//! The secret that authenticates requests.

use std::fmt;

/// A random 128-bit secret, displayed as 32 hexadecimal digits. A client presents it as the query parameter `token`,
/// which the server exchanges for a cookie, or in the header `Authorization: Bearer TOKEN`.
#[derive(Clone)]
pub struct AccessToken(u128);

impl AccessToken {
    /// Draws a token from a cryptographically secure generator that the operating system seeds.
    pub fn generate() -> Self {
        Self(rand::random())
    }

    /// Compares integers and not strings, so that the time does not depend on the length of a matching prefix.
    pub(super) fn is_equal_to(&self, text: &str) -> bool {
        u128::from_str_radix(text, 16).is_ok_and(|value| value ^ self.0 == 0)
    }
}

impl fmt::Display for AccessToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Omits the secret.
impl fmt::Debug for AccessToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("AccessToken").finish_non_exhaustive()
    }
}
