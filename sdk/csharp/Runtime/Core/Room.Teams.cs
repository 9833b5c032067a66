#nullable enable
using System;
using System.Collections.Generic;
using System.Numerics;

namespace Tickwire
{
    // Teams, private states and spectators.
    public sealed unsafe partial class Room
    {
        /// <summary>The most players on each team. It is empty without teams.</summary>
        public IReadOnlyList<int> TeamSizes { get; }

        /// <summary>Whether this client is only watching.</summary>
        public bool IsSpectating { get; }

        /// <summary>Those who were watching at the last update, in the order that they joined.</summary>
        public ReadOnlySpan<Player> Spectators => spectators.AsSpan(0, spectatorCount);

        /// <summary>Asks to change teams. Either <see cref="PlayerChanged"/> or <see cref="TeamRefused"/> follows.</summary>
        public void ChooseTeam(uint team) => Native.tw_room_choose_team(handle.AsSession, team).Check();

        /// <summary>Says a line to this player's team alone.</summary>
        public void ChatToTeam(string line)
        {
            fixed (byte* text = Utf8.Encode(line, nameof(line)))
                Native.tw_room_chat_to_team(handle.AsSession, text).Check();
        }

        /// <summary>An entity's private state. It is empty unless this client is in its audience.</summary>
        public ReadOnlySpan<byte> GetPrivateState(uint id) => scratch.Read(
            (handle, id), static (it, buffer) => Native.tw_room_private_state(it.handle.AsSession, it.id, buffer));

        /// <summary>The same for the player in a seat.</summary>
        public ReadOnlySpan<byte> GetPrivatePlayerState(uint seat) => scratch.Read(
            (handle, seat),
            static (it, buffer) => Native.tw_room_private_player_state(it.handle.AsSession, it.seat, buffer));

        /// <summary>As a spectator, centres the area of interest wherever a player's is.</summary>
        public void Follow(uint seat) => Native.tw_room_follow_player(handle.AsSession, seat).Check();

        /// <summary>As a spectator, centres it on a point. A camera that moves should call it a few times a second.</summary>
        public void Follow(Vector3 point)
        {
            TwVector raw = Placement.ToNative(point);
            Native.tw_room_follow_point(handle.AsSession, &raw).Check();
        }

        bool TryListSpectators()
        {
            nuint found;
            ResultCode result;
            fixed (Player* start = spectators)
                result = Native.tw_room_spectators(handle.AsSession, (TwPlayer*)start, (nuint)spectators.Length, &found);
            return Fitted(result, found, out spectatorCount);
        }
    }
}
