//! Any bytes, as a session's frame to either end.
#![no_main]

use prost::Message;
use tickwire_client::{Opaque, Replica, ReplicaOptions};
use tickwire_fuzz::Table;
use tickwire_proto::{ClientFrame, ServerFrame, client_frame, server_frame};
use tickwire_room::Joining;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, frame)) = data.split_first() else {
        return;
    };
    if let Ok(ClientFrame {
        kind: Some(client_frame::Kind::Hello(hello)),
    }) = ClientFrame::decode(frame)
    {
        let options: serde_json::Value =
            serde_json::from_str(&hello.options_json).unwrap_or_default();
        let mut table = Table::open(choice);
        let mut joining = Joining::new("player", hello.name);
        joining.client_data = options.clone();
        joining.options = options;
        table.join(joining);
        table.run(10);
    }
    let Ok(ServerFrame {
        kind: Some(server_frame::Kind::Welcome(welcome)),
    }) = ServerFrame::decode(frame)
    else {
        return;
    };
    if let Ok(replica) =
        Replica::<Opaque>::new(welcome.room.unwrap_or_default(), ReplicaOptions::default())
    {
        // The client reads a real room's packets by a description that does not fit them.
        let mut table = Table::open(choice);
        table.join(Joining::default());
        table.clients = vec![replica];
        table.run(20);
    }
});
