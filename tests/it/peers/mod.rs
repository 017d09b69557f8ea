//! Stories that need another program, or the data beside the checkout.

mod kubernetes;
