//! Tickwire's gateway: accounts, admission, matchmaking and the admin API.
