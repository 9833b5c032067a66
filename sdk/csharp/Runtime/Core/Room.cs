#nullable enable
using System;
using System.Collections.Generic;
using System.Numerics;

namespace Tickwire
{
    /// <summary>
    /// A room as this client knows it. Nothing that a frame needs allocates. A span of bytes lasts until the next member
    /// that gives one is used, and a span of entities or players until the next update.
    /// </summary>
    public sealed unsafe partial class Room
    {
        readonly Handle handle;
        readonly Scratch scratch = new();
        readonly Dictionary<string, byte[]> encodedKinds = new();
        Entity[] entities = new Entity[64];
        Player[] players = new Player[8], spectators = new Player[8];
        int entityCount, playerCount, spectatorCount;

        internal Room(Handle handle)
        {
            this.handle = handle;
            Json description = Describe();
            (Id, Code, Mode) = ($"{description["id"]}", $"{description["code"]}", $"{description["mode"]}");
            TickRate = (int)(description["tick_rate"].Number ?? 0);
            Kinds = description["kinds"].ToList(kind => kind.ToString());
            Settings = description["settings"];
            TeamSizes = description["teams"].ToList(size => (int)(size.Number ?? 0));
            IsSpectating = description["spectating"].IsTrue;
            foreach (string kind in Kinds) encodedKinds[kind] = Utf8.Encode(kind, nameof(kind));
            Sample();
        }

        /// <summary>The room's id.</summary>
        public string Id { get; }

        /// <summary>What a friend types to join it.</summary>
        public string Code { get; }

        /// <summary>The name of its mode.</summary>
        public string Mode { get; }

        /// <summary>Its ticks a second.</summary>
        public int TickRate { get; }

        /// <summary>The names of its kinds of entity, by <see cref="Entity.KindIndex"/>.</summary>
        public IReadOnlyList<string> Kinds { get; }

        /// <summary>The settings that its game publishes.</summary>
        public Json Settings { get; }

        /// <summary>The name of its map, once that has arrived. This allocates.</summary>
        public string? MapName => Describe().ReadAndFree(static it => it["map"].Text);

        /// <summary>The id of the running match, if there is one. This allocates.</summary>
        public string? MatchId => Describe().ReadAndFree(static it => it["match_id"].Text);

        /// <summary>Every visible entity at the last update, or after its predicted steps, in the order of their ids.</summary>
        public ReadOnlySpan<Entity> Entities => entities.AsSpan(0, entityCount);

        /// <summary>The players at the last update, in the order that they joined.</summary>
        public ReadOnlySpan<Player> Players => players.AsSpan(0, playerCount);

        /// <summary>The shared state, in the game's own encoding.</summary>
        public ReadOnlySpan<byte> Shared =>
            scratch.Read(handle, static (it, buffer) => Native.tw_room_shared(it.AsSession, buffer));

        /// <summary>The map, in the game's own encoding. It is empty until it has arrived.</summary>
        public ReadOnlySpan<byte> Map =>
            scratch.Read(handle, static (it, buffer) => Native.tw_room_map(it.AsSession, buffer));

        /// <summary>Copies every visible entity. If they do not all fit it gives false, and how many there are.</summary>
        public bool TrySample(Span<Entity> destination, out int count)
        {
            nuint found;
            ResultCode result;
            fixed (Entity* start = destination)
                result = Native.tw_room_sample(handle.AsSession, (TwEntity*)start, (nuint)destination.Length, &found);
            return Fitted(result, found, out count);
        }

        /// <summary>One visible entity, with any move that was reported since the update.</summary>
        public bool TryGetEntity(uint id, out Entity entity)
        {
            TwEntity raw = default;
            bool found = Native.tw_room_entity(handle.AsSession, id, &raw).Check();
            entity = new Entity(raw);
            return found;
        }

        /// <summary>An entity's state at the drawn time. It is empty for one that is not visible.</summary>
        public ReadOnlySpan<byte> GetEntityState(uint id) => scratch.Read(
            (handle, id), static (it, buffer) => Native.tw_room_entity_state(it.handle.AsSession, it.id, buffer));

        /// <summary>A player's state. It is empty for a seat that nobody has.</summary>
        public ReadOnlySpan<byte> GetPlayerState(uint seat) => scratch.Read(
            (handle, seat), static (it, buffer) => Native.tw_room_player_state(it.handle.AsSession, it.seat, buffer));

        /// <summary>A player's or a spectator's name, or null for a seat that nobody has.</summary>
        public string? GetPlayerName(uint seat) => new Scratch().ReadText(
            (handle, seat), static (it, buffer) => Native.tw_room_player_name(it.handle.AsSession, it.seat, buffer));

        /// <summary>The id of their account, or null.</summary>
        public string? GetPlayerId(uint seat) => new Scratch().ReadText(
            (handle, seat), static (it, buffer) => Native.tw_room_player_id(it.handle.AsSession, it.seat, buffer));

        /// <summary>Moves one of this client's entities, and reports it as of this frame.</summary>
        public void ReportMove(uint id, in Placement to)
        {
            TwTransform raw = to.ToNative();
            Native.tw_room_report_move(handle.AsSession, id, &raw).Check();
        }

        /// <summary>The same, for physics whose last step ended at another time on the synced clock.</summary>
        public void ReportMove(uint id, in Placement to, double time)
        {
            TwTransform raw = to.ToNative();
            Native.tw_room_report_move_at(handle.AsSession, id, &raw, time).Check();
        }

        /// <summary>Sends a command once and in order, and gives the key that the room echoes on what follows.</summary>
        /// <param name="command">At most 64 KiB, in the game's own encoding.</param>
        /// <param name="target">The entity that it is aimed at, so that the room can rewind that one exactly.</param>
        public uint Send(ReadOnlySpan<byte> command, uint target = 0)
        {
            uint key;
            fixed (byte* bytes = &Spans.Start(command))
                Native.tw_room_send(handle.AsSession, bytes, (nuint)command.Length, target, &key).Check();
            return key;
        }

        /// <summary>
        /// Draws at once the entity that the command with this key will spawn, and gives its temporary id. It goes if the
        /// command is refused, or after <paramref name="lifetime"/> seconds.
        /// </summary>
        public uint Predict(uint key, string kind, in Placement at, float lifetime, ReadOnlySpan<byte> state = default)
        {
            uint id;
            TwTransform raw = at.ToNative();
            fixed (byte* name = EncodeKind(kind), bytes = &Spans.Start(state))
                Native.tw_room_predict(handle.AsSession, key, name, &raw, bytes, (nuint)state.Length, lifetime, &id).Check();
            return id;
        }

        /// <summary>Ends a prediction early, as when it hits a wall. Its real entity is then never drawn.</summary>
        public void CancelPrediction(uint key) => Native.tw_room_cancel_prediction(handle.AsSession, key).Check();

        /// <summary>Says a line of at most 256 characters to everyone, or as a spectator to the others.</summary>
        public void Chat(string line)
        {
            fixed (byte* text = Utf8.Encode(line, nameof(line))) Native.tw_room_chat(handle.AsSession, text).Check();
        }

        /// <summary>With manual loading, says that the game is ready. Call it after each <see cref="MapReady"/>.</summary>
        public void FinishLoading() => Native.tw_room_finish_loading(handle.AsSession).Check();

        /// <summary>Where the player looks from, which decides when errors snap. Null is their own entity.</summary>
        public void SetCamera(Vector3? point)
        {
            TwVector raw = Placement.ToNative(point.GetValueOrDefault());
            Native.tw_room_set_camera(handle.AsSession, point.HasValue ? &raw : null).Check();
        }

        internal void Update()
        {
            polledBodyCount = null;
            Sample();
            RaiseEvents();
        }

        internal byte[] EncodeKind(string kind) =>
            encodedKinds.TryGetValue(kind ?? throw new ArgumentNullException(nameof(kind)), out byte[]? known)
                ? known
                : Utf8.Encode(kind, nameof(kind));

        static bool Fitted(ResultCode result, nuint found, out int count)
        {
            count = (int)found;
            return result != ResultCode.BufferTooSmall && result.Check();
        }

        void Sample()
        {
            while (!TrySample(entities, out entityCount)) entities = new Entity[2 * entityCount];
            while (!TryListPlayers()) players = new Player[2 * playerCount];
            while (!TryListSpectators()) spectators = new Player[2 * spectatorCount];
        }

        bool TryListPlayers()
        {
            nuint found;
            ResultCode result;
            fixed (Player* start = players)
                result = Native.tw_room_players(handle.AsSession, (TwPlayer*)start, (nuint)players.Length, &found);
            return Fitted(result, found, out playerCount);
        }

        Json Describe() =>
            new(new Scratch().ReadText(handle, static (it, buffer) => Native.tw_room_describe(it.AsSession, buffer))!);
    }
}
