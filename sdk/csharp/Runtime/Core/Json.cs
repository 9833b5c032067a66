#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;

namespace Tickwire
{
    /// <summary>
    /// A place in a JSON document, since netstandard2.1 has no parser. Each read parses the document, so give
    /// <see cref="Text"/> to your own parser for a large one.
    /// </summary>
    public sealed unsafe class Json
    {
        readonly byte[] document;
        readonly string pointer;

        /// <summary>The root of a document. Reading throws if it is not JSON.</summary>
        public Json(string document) : this(Utf8.Encode(document, nameof(document)), "") { }

        Json(byte[] document, string pointer) => (this.document, this.pointer) = (document, pointer);

        /// <summary>A member of this object, which may be missing.</summary>
        public Json this[string key] => new(document, $"{pointer}/{key.Replace("~", "~0").Replace("/", "~1")}");

        /// <summary>An item of this array, which may be missing.</summary>
        public Json this[int index] => this[index.ToString(CultureInfo.InvariantCulture)];

        /// <summary>A string's text, anything else as JSON, or null for what is missing or null.</summary>
        public string? Text => new Scratch().ReadText(this, static (it, buffer) =>
        {
            fixed (byte* json = it.document, at = Utf8.Encode(it.pointer, "key"))
                return Native.tw_json_get(json, at, buffer);
        });

        /// <summary>The number here, if there is one.</summary>
        public double? Number =>
            double.TryParse(Text, NumberStyles.Float, CultureInfo.InvariantCulture, out double number) ? number : null;

        /// <summary>The whole number here, if there is one. Unlike <see cref="Number"/>, it is exact for all 64 bits.</summary>
        public long? WholeNumber =>
            long.TryParse(Text, NumberStyles.Float, CultureInfo.InvariantCulture, out long number) ? number : null;

        /// <summary>Whether <c>true</c> is here.</summary>
        public bool IsTrue => Text == "true";

        /// <summary>The length of the array here, or 0.</summary>
        public int Count
        {
            get
            {
                nuint count;
                fixed (byte* json = document, at = Utf8.Encode(pointer, "key"))
                    return Native.tw_json_count(json, at, &count).Check() ? (int)count : 0;
            }
        }

        /// <summary>Reads each item of the array here.</summary>
        public IReadOnlyList<T> ToList<T>(Func<Json, T> read)
        {
            var items = new T[Count];
            for (int index = 0; index < items.Length; index++) items[index] = read(this[index]);
            return items;
        }

        /// <inheritdoc/>
        public override string ToString() => Text ?? "";
    }
}
