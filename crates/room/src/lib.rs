//! Tickwire's rooms: the Game trait, entities, interest, move validation and replication.
