#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Tickwire
{
    /// <summary>
    /// The bundled <c>relay</c> game. Each command gives its key, which comes back on the entity that it spawns or with
    /// <see cref="Room.CommandRefused"/>.
    /// </summary>
    public sealed unsafe class Relay
    {
        readonly Handle handle;
        readonly Room room;
        readonly uint seat;
        readonly Scratch eventBody = new(), sharedData = new();
        TwRelayShared shared;

        internal Relay(Handle handle, Room room, uint seat)
        {
            (this.handle, this.room, this.seat) = (handle, room, seat);
            ReadShared();
            room.SharedChanging += ReadShared;
            room.EventReceived += Decode;
        }

        /// <summary>A player emitted an event.</summary>
        public event RelayEventCallback? Received;

        /// <summary>The leader's seat. <see cref="Room.SharedChanged"/> is raised when it changes.</summary>
        public uint Leader => shared.leader;

        /// <summary>Whether this player leads.</summary>
        public bool IsLeader => Leader == seat;

        /// <summary>What a leader last set, until the next update.</summary>
        public ReadOnlySpan<byte> Shared => sharedData.Bytes;

        /// <summary>When the running match's time is up on the synced clock, if it has a limit.</summary>
        public double? EndsAt => shared.ends_at > 0 ? shared.ends_at : null;

        /// <summary>Asks for an entity that this client owns. Only the leader may spawn a room kind.</summary>
        public uint Spawn(string kind, in Placement at, ReadOnlySpan<byte> state = default)
        {
            uint key;
            TwTransform raw = at.ToNative();
            fixed (byte* name = room.EncodeKind(kind), bytes = &Spans.Start(state))
                Native.tw_relay_spawn(handle.AsSession, name, &raw, bytes, (nuint)state.Length, &key).Check();
            return key;
        }

        /// <summary>Removes one of this client's entities.</summary>
        public uint Despawn(uint id)
        {
            uint key;
            Native.tw_relay_despawn(handle.AsSession, id, &key).Check();
            return key;
        }

        /// <summary>Replaces the state of one of this client's entities, with at most 512 bytes.</summary>
        public uint SetState(uint id, ReadOnlySpan<byte> state)
        {
            uint key;
            fixed (byte* bytes = &Spans.Start(state))
                Native.tw_relay_set_state(handle.AsSession, id, bytes, (nuint)state.Length, &key).Check();
            return key;
        }

        /// <summary>Moves one of this client's entities so that nobody draws it on the way.</summary>
        public uint Teleport(uint id, in Placement to)
        {
            uint key;
            TwTransform raw = to.ToNative();
            Native.tw_relay_teleport(handle.AsSession, id, &raw, &key).Check();
            return key;
        }

        /// <summary>Gives one of this client's entities to the player in a seat.</summary>
        public uint HandOver(uint id, uint toSeat)
        {
            uint key;
            Native.tw_relay_hand_over(handle.AsSession, id, toSeat, &key).Check();
            return key;
        }

        /// <summary>Centres this client's area of interest on one of its entities. By default that is its oldest.</summary>
        public uint LookFrom(uint id)
        {
            uint key;
            Native.tw_relay_look_from(handle.AsSession, id, &key).Check();
            return key;
        }

        /// <summary>Sends an event. Unless it is immediate, it is raised in step with the entities that receivers draw.</summary>
        public uint Emit(uint code, ReadOnlySpan<byte> body = default, Audience to = default, bool immediate = false)
        {
            uint key;
            TwRelayEmit emit = to.Raw;
            (emit.code, emit.immediate) = (code, immediate);
            fixed (byte* bytes = &Spans.Start(body))
                Native.tw_relay_emit(handle.AsSession, &emit, bytes, (nuint)body.Length, &key).Check();
            return key;
        }

        /// <summary>Replaces this player's state, which everyone sees.</summary>
        public uint SetPlayerState(ReadOnlySpan<byte> state)
        {
            uint key;
            fixed (byte* bytes = &Spans.Start(state))
                Native.tw_relay_set_player_state(handle.AsSession, bytes, (nuint)state.Length, &key).Check();
            return key;
        }

        /// <summary>Changes who sees one of this client's entities, whose kind must be for its owner or their team.</summary>
        public uint SetAudience(uint id, Audience audience)
        {
            uint key;
            TwRelayAudience raw = audience.Lasting();
            Native.tw_relay_set_audience(handle.AsSession, id, &raw, &key).Check();
            return key;
        }

        /// <summary>Replaces the private state of one of this client's entities, with at most 512 bytes.</summary>
        public uint SetPrivateState(uint id, Audience audience, ReadOnlySpan<byte> state)
        {
            uint key;
            TwRelayAudience raw = audience.Lasting();
            fixed (byte* bytes = &Spans.Start(state))
                Native.tw_relay_set_private_state(handle.AsSession, id, &raw, bytes, (nuint)state.Length, &key).Check();
            return key;
        }

        /// <summary>Replaces this player's private state.</summary>
        public uint SetPrivatePlayerState(Audience audience, ReadOnlySpan<byte> state) =>
            SetPrivateState(0, audience, state);

        /// <summary>Replaces the seats of one of this player's groups, which are numbered 0 to 15.</summary>
        public uint SetGroup(uint group, ReadOnlySpan<uint> seats)
        {
            uint key;
            fixed (uint* start = &Spans.Start(seats))
                Native.tw_relay_set_group(handle.AsSession, group, start, (nuint)seats.Length, &key).Check();
            return key;
        }

        /// <summary>Leader only, in a private room and between matches: moves a player to a team.</summary>
        public uint SetTeam(uint playerSeat, uint team)
        {
            uint key;
            Native.tw_relay_set_team(handle.AsSession, playerSeat, team, &key).Check();
            return key;
        }

        /// <summary>Leader only: replaces <see cref="Shared"/>.</summary>
        public uint SetShared(ReadOnlySpan<byte> data)
        {
            uint key;
            fixed (byte* bytes = &Spans.Start(data))
                Native.tw_relay_set_shared(handle.AsSession, bytes, (nuint)data.Length, &key).Check();
            return key;
        }

        /// <summary>Leader only: stops or allows new players.</summary>
        public uint SetLocked(bool locked)
        {
            uint key;
            Native.tw_relay_set_locked(handle.AsSession, locked, &key).Check();
            return key;
        }

        /// <summary>Leader only: sets what lists of rooms show.</summary>
        public uint SetLabel(string label)
        {
            uint key;
            fixed (byte* text = Utf8.Encode(label, nameof(label)))
                Native.tw_relay_set_label(handle.AsSession, text, &key).Check();
            return key;
        }

        /// <summary>Leader only: starts a match.</summary>
        public uint StartMatch()
        {
            uint key;
            Native.tw_relay_start_match(handle.AsSession, &key).Check();
            return key;
        }

        /// <summary>Leader only: ends the match with a result, which is stored as unverified.</summary>
        public uint Finish(ReadOnlySpan<Standing> standings, string? summaryJson = null) =>
            FinishByTeam(default, standings, summaryJson);

        /// <summary>The same, but every player gets their team's rank. The ranks are in the order of the teams.</summary>
        public uint FinishByTeam(
            ReadOnlySpan<uint> teamRanks, ReadOnlySpan<Standing> standings = default, string? summaryJson = null)
        {
            var rows = new TwRelayStanding[standings.Length];
            var pins = new GCHandle[standings.Length];
            try
            {
                for (int index = 0; index < rows.Length; index++)
                {
                    Standing row = Spans.Start(standings.Slice(index));
                    pins[index] = GCHandle.Alloc(Utf8.Encode(row.StatsJson ?? "", "statsJson"), GCHandleType.Pinned);
                    rows[index] = new TwRelayStanding
                    {
                        seat = row.Seat,
                        rank = row.Rank,
                        score = row.Score ?? double.NaN,
                        stats_json = (byte*)pins[index].AddrOfPinnedObject(),
                    };
                }
                uint key;
                fixed (TwRelayStanding* start = rows)
                fixed (byte* summary = Utf8.Optional(summaryJson, nameof(summaryJson)))
                fixed (uint* ranks = &Spans.Start(teamRanks))
                {
                    Native.tw_relay_finish_by_team(
                        handle.AsSession, ranks, (nuint)teamRanks.Length, start, (nuint)rows.Length, summary, &key).Check();
                }
                return key;
            }
            finally
            {
                foreach (GCHandle pin in pins)
                    if (pin.IsAllocated) pin.Free();
            }
        }

        void ReadShared()
        {
            sharedData.TryRead(this, static (it, buffer) =>
            {
                fixed (TwRelayShared* into = &it.shared) return Native.tw_relay_read_shared(it.handle.AsSession, into, buffer);
            });
        }

        void Decode(GameEvent happened)
        {
            if (Received == null) return;
            TwRelayEvent decoded;
            fixed (byte* bytes = &Spans.Start(happened.Body))
            {
                eventBody.TryRead(
                    (bytes: (IntPtr)bytes, length: (nuint)happened.Body.Length, into: (IntPtr)(&decoded)),
                    static (it, buffer) =>
                        Native.tw_relay_read_event((byte*)it.bytes, it.length, (TwRelayEvent*)it.into, buffer));
            }
            Received.Invoke(decoded.sender, decoded.code, eventBody.Bytes);
        }
    }
}
