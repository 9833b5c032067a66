#nullable enable
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Which part of which leaderboards to read. By default, the top ten of each, in the current season.</summary>
    public sealed class BoardQuery
    {
        /// <summary>The boards of this mode.</summary>
        public BoardQuery(string mode) => Mode = mode;

        /// <summary>The mode's name.</summary>
        public string Mode { get; }

        /// <summary>Only the board of this name.</summary>
        public string? Board { get; set; }

        /// <summary>A player's id, for the entries with theirs in the middle. A board that they are not on has none.</summary>
        public string? Around { get; set; }

        /// <summary>A board's <see cref="Leaderboard.NextCursor"/>, which stands in for the board, player and season.</summary>
        public string? Cursor { get; set; }

        /// <summary>Counted from 1, or 0 for the current one.</summary>
        public uint Season { get; set; }

        /// <summary>How many entries of each board, up to 100, or 0 for ten.</summary>
        public uint Limit { get; set; }

        internal unsafe ResultCode Start(TwClient* client, TwCall** call)
        {
            fixed (byte* mode = Utf8.Encode(Mode, nameof(Mode)), board = Utf8.Optional(Board, nameof(Board)))
            fixed (byte* around = Utf8.Optional(Around, nameof(Around)), cursor = Utf8.Optional(Cursor, nameof(Cursor)))
            {
                var query = new TwBoardQuery
                {
                    mode = mode,
                    board = board,
                    around = around,
                    cursor = cursor,
                    season = Season,
                    limit = Limit,
                };
                return Native.tw_client_query_leaderboards(client, &query, call);
            }
        }
    }

    /// <summary>Some or all of a mode's boards, in one season.</summary>
    public sealed class Leaderboards
    {
        internal Leaderboards(Json json)
        {
            Season = (uint)(json["season"].WholeNumber ?? 1);
            StartedAt = json["started_at"].Text;
            EndsAt = json["ends_at"].Text;
            Boards = json["boards"].ToList(board => new Leaderboard(board));
        }

        /// <summary>Counted from 1.</summary>
        public uint Season { get; }

        /// <summary>When the season began, in RFC 3339. The first has no start.</summary>
        public string? StartedAt { get; }

        /// <summary>When it ended, or is planned to.</summary>
        public string? EndsAt { get; }

        /// <summary>In the order of their names.</summary>
        public IReadOnlyList<Leaderboard> Boards { get; }
    }

    /// <summary>Each player's best score on one board.</summary>
    public sealed class Leaderboard
    {
        internal Leaderboard(Json json)
        {
            Name = json["name"].ToString();
            LowerIsBetter = json["lower_is_better"].IsTrue;
            Entries = json["entries"].ToList(entry => new LeaderboardEntry(entry));
            NextCursor = json["next_cursor"].Text;
        }

        /// <summary>The board's name within its mode, such as a track's.</summary>
        public string Name { get; }

        /// <summary>True for times.</summary>
        public bool LowerIsBetter { get; }

        /// <summary>Best first.</summary>
        public IReadOnlyList<LeaderboardEntry> Entries { get; }

        /// <summary>For <see cref="BoardQuery.Cursor"/>, if more entries follow.</summary>
        public string? NextCursor { get; }
    }

    /// <summary>A row of a leaderboard.</summary>
    public sealed class LeaderboardEntry
    {
        internal LeaderboardEntry(Json json)
        {
            Rank = (int)(json["rank"].WholeNumber ?? 0);
            PlayerId = json["player_id"].ToString();
            Name = json["name"].Text;
            NameIsRegistered = json["name_is_registered"].IsTrue;
            Score = json["score"].Number ?? 0;
            MatchId = json["match_id"].ToString();
            AchievedAt = json["achieved_at"].ToString();
        }

        /// <summary>1 is first. Equal scores share a rank.</summary>
        public int Rank { get; }

        /// <summary>The account's id.</summary>
        public string PlayerId { get; }

        /// <summary>The player's name.</summary>
        public string? Name { get; }

        /// <summary>Whether that is the name which their account has registered.</summary>
        public bool NameIsRegistered { get; }

        /// <summary>Their best.</summary>
        public double Score { get; }

        /// <summary>The match in which they made it.</summary>
        public string MatchId { get; }

        /// <summary>When, in RFC 3339.</summary>
        public string AchievedAt { get; }
    }
}
