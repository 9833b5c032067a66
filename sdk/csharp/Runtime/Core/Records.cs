#nullable enable
using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Part of a list.</summary>
    public sealed class Page<T>
    {
        internal Page(Json json, Func<Json, T> read)
        {
            Items = json["items"].ToList(read);
            NextCursor = json["next_cursor"].Text;
        }

        /// <summary>This page's items.</summary>
        public IReadOnlyList<T> Items { get; }

        /// <summary>Leads to the next page, if there is one.</summary>
        public string? NextCursor { get; }
    }

    /// <summary>A player's saved progress.</summary>
    public sealed class SavedData
    {
        internal SavedData(Json json)
        {
            Version = (ulong)(json["version"].WholeNumber ?? 0);
            Client = json["client"];
            Server = json["server"];
        }

        /// <summary>Rises with each write to either part.</summary>
        public ulong Version { get; }

        /// <summary>The object that the client writes.</summary>
        public Json Client { get; }

        /// <summary>The object that only game servers write.</summary>
        public Json Server { get; }
    }

    /// <summary>Friends who are seated together or not at all.</summary>
    public sealed class Party
    {
        internal Party(Json json)
        {
            Code = json["code"].ToString();
            Leader = json["leader"].ToString();
            Members = json["members"].ToList(member => new PartyMember(member));
            Removed = json["removed"].ToList(id => id.ToString());
        }

        /// <summary>What others type to join it.</summary>
        public string Code { get; }

        /// <summary>The id of the member who chooses where to play.</summary>
        public string Leader { get; }

        /// <summary>Everyone in it, the leader too.</summary>
        public IReadOnlyList<PartyMember> Members { get; }

        /// <summary>The ids of those whom the leader has removed, and who cannot come back.</summary>
        public IReadOnlyList<string> Removed { get; }
    }

    /// <summary>A player in a party.</summary>
    public sealed class PartyMember
    {
        internal PartyMember(Json json)
        {
            PlayerId = json["player_id"].ToString();
            Name = json["name"].Text;
        }

        /// <summary>The account's id.</summary>
        public string PlayerId { get; }

        /// <summary>A guest has none.</summary>
        public string? Name { get; }
    }

    /// <summary>A public room that takes players.</summary>
    public sealed class OpenRoom
    {
        internal OpenRoom(Json json)
        {
            Code = json["code"].ToString();
            Mode = json["mode"].ToString();
            Label = json["label"].ToString();
            Map = json["map"].ToString();
            Region = json["region"].ToString();
            InMatch = json["state"].Text == "playing";
            Players = (int)(json["players"].Number ?? 0);
            MaxPlayers = (int)(json["max_players"].Number ?? 0);
        }

        /// <summary>For <see cref="JoinRequest.Code"/>.</summary>
        public string Code { get; }

        /// <summary>The mode's name.</summary>
        public string Mode { get; }

        /// <summary>The game's description of the room.</summary>
        public string Label { get; }

        /// <summary>The map's name.</summary>
        public string Map { get; }

        /// <summary>Its game server's region.</summary>
        public string Region { get; }

        /// <summary>False while it is a lobby.</summary>
        public bool InMatch { get; }

        /// <summary>Seats that are taken.</summary>
        public int Players { get; }

        /// <summary>Seats in all.</summary>
        public int MaxPlayers { get; }
    }

    /// <summary>How a match came out.</summary>
    public sealed class MatchResult
    {
        internal MatchResult(Json json)
        {
            Id = json["id"].ToString();
            Ending = json["ending"].ToString();
            Unverified = json["unverified"].IsTrue;
            Summary = json["summary"];
            Players = json["players"].ToList(player => new PlayerResult(player));
            Details = json;
        }

        /// <summary>The match's id.</summary>
        public string Id { get; }

        /// <summary><c>finished</c>, <c>interrupted</c> or <c>abandoned</c>.</summary>
        public string Ending { get; }

        /// <summary>A client decided it.</summary>
        public bool Unverified { get; }

        /// <summary>The game's own account of it.</summary>
        public Json Summary { get; }

        /// <summary>Who played.</summary>
        public IReadOnlyList<PlayerResult> Players { get; }

        /// <summary>Every field. A match in a player's history also has <c>mode</c>, <c>map</c> and its times.</summary>
        public Json Details { get; }
    }

    /// <summary>One player's part in a match.</summary>
    public sealed class PlayerResult
    {
        internal PlayerResult(Json json)
        {
            PlayerId = json["player_id"].ToString();
            Name = json["name"].Text;
            NameIsRegistered = json["name_is_registered"].IsTrue;
            Team = (uint?)json["team"].Number;
            WalkedOut = json["walked_out"].IsTrue;
            Rank = (int?)json["rank"].Number;
            Score = json["score"].Number;
            Stats = json["stats"];
        }

        /// <summary>The account's id.</summary>
        public string PlayerId { get; }

        /// <summary>The name that they played under.</summary>
        public string? Name { get; }

        /// <summary>Whether that is the name which their account has registered.</summary>
        public bool NameIsRegistered { get; }

        /// <summary>Counted from 0, in a mode with teams.</summary>
        public uint? Team { get; }

        /// <summary>Whether they left early, so that their rating counted the match as lost.</summary>
        public bool WalkedOut { get; }

        /// <summary>1 is first.</summary>
        public int? Rank { get; }

        /// <summary>Their points or time.</summary>
        public double? Score { get; }

        /// <summary>The game's own figures.</summary>
        public Json Stats { get; }
    }
}
