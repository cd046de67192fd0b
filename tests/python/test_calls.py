"""Everyday calls, one a line, give what they give in pandas. The tables are in calls.py."""

import re

import pandas as pd
import pytest

import plait
import plait.dataframe as dd
from calls import check, lines, run

INTEGERS_WITH_GAPS = """
d.merge(e, on='k', how='left').sort_values('t').v.fillna(0).reset_index(drop=True)
d.merge(e, on='k', how='left').v.sum()
d.merge(e, on='k', how='left').groupby('c').v.sum()
d.merge(e, on='k', how='left').groupby('c').v.agg(['min', 'count', 'max'])
d.merge(e, on='k', how='left').fillna({'v': -1}).groupby('v').i.sum()
d.merge(e, on='k', how='left').v.fillna(0).astype('int64').sum()
d.merge(e, on='k', how='outer')[['i', 'v', 'k']].sum()
d[d.k < 3].merge(e, on='k', how='left').groupby('c').v.sum()
d[d.k < 3].merge(e, on='k', how='left').v.fillna(0).sum()
d.join(e.v).v.ffill()
d.i.where(d.b).fillna(0)
d.i.where(d.i > -99).fillna(0)
d.i.where(d.b).sum()
d.i.mask(d.b).groupby(d.k).transform('max')
xd.concat([d.i, d.i.where(d.b).fillna(1)])
d.i.shift(1).fillna(0)
d.i.shift(1).sum()
d.i.shift(1, fill_value=0)
d.groupby('k').i.shift(1, fill_value=0).sum()
d.groupby('k').i.shift(1).fillna(0)
d.groupby('s').i.cumsum().fillna(0)
d.groupby('s').cumcount().max()
d.s.str.len().sum()
d.s.str.len().fillna(0)
d.k.map({0: 5, 1: 6}).fillna(0)
d.k.map({0: 5, 1: 6, 2: 1, 3: 1, 4: 1}).sum()
d.t.where(d.b).dt.year.fillna(0)
d.t.where(d.b).astype('int64')
d.c.where(d.b).cat.codes.sum()
d.i[d.b].combine_first(d.k)
d.i[d.b].add(d.k, fill_value=0)
(d.i % d.k).sum()
(d.i // d.k)
(d.i // (d.k + 1))
ts.i.resample('6h').max().fillna(0)
ts.i.resample('6h').sum()
d.i.replace(3, np.nan).fillna(0)
d.k.map({0: 5, 1: 2**40})
d.k.map({0: 0.5, 1: float('nan'), 2: 1.0})
d.s.map({'ant': 'a', '': 'b'})
d.i.replace([1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1])
d.i.replace([1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]).sum()
d.merge(e, on='k', how='left').fillna(0).v.sum()
"""

NARROW_TOTALS = """
d.i.astype('int8').groupby(d.k).cumsum()
d.k.astype('uint8').groupby(d.b).cumprod()
(d.k * 30).astype('int8').groupby(d.b).cumsum()
d.i.astype('Int16').groupby(d.k).cumsum()
"""

VALUES_THAT_DO_NOT_FIT = """
d.b.shift(1)
d.b.where(d.k > 1)
d.s.replace('ant', 1)
d.s.replace(__import__('re').compile('^b', 2), 'x')
d.s.replace({'ant': 1, 'Bee': 2})
d.s.dropna().replace({'ant': 1, 'Bee': 2, '': 0, 'élan vital': 3}).astype('int64')
d.i.replace(3, 'three')
d.i.replace(99, 'none')
d.i.replace(3, 0.5)
d.i.replace(99, 0.5)
d.b.replace({True: 'yes', False: 'no'})
d.b.replace({True: 1, False: 0})
d.k.replace({0: 'a', 1: 'b', 2: 'c', 3: 'd', 4: 'e'}).value_counts().sort_index()
d.k.replace({0: 'a', 1: 'b', 2: 'c', 3: 'd', 4: 'e'}).str.upper()
d.k.replace({0: 'a'}).astype(str)
d.k.replace({0: 'a'}) == 'a'
d.x.replace(np.nan, 'missing')
d.drop(columns='c').fillna(0)
d.drop(columns=['c', 'n']).fillna('')
d[['i', 'y', 's', 't', 'b']].fillna('none').y.sum()
d.fillna(0)
d.x.fillna('?')
d.s.fillna(0)
d.i.fillna(0.5)
d.i.clip(0.5, 3)
d.x.where(d.b, 'no')
d.s.where(d.b, d.i)
d.t.fillna(0)
d.b.where(d.k > 1, 0)
d.b.shift(1).fillna(0)
d.s.astype(object)
d.i.astype(object)
d.index.to_series().astype(object)
"""

DECIMALS = """
money // 2
money % 2
money.mean()
money > 1.2
"""

LABELS = """
d.loc[3:9]
d.loc[[5, 2, 2]]
d.loc[d.b, ['i', 's']]
d.loc[:, 'i':'n']
d.loc[lambda z: z.k > 2, 'x']
d.loc[9:3:-2]
ts.loc['2024-02']
ts.loc['2024-02-01':'2024-02-03', 'x']
ts.loc['2024-02-01 06':]
ts['2024-02-01':'2024-02-03']
m.loc[1]
m.loc[[3, 1]]
m.loc[1:3]
m.loc[[(1, 'lo'), (2, 'hi')]]
m.loc[(slice(None), 'lo'), :]
m.loc[pd.IndexSlice[1:2, ['lo', 'hi']], 'i']
m.i.loc[:, 'lo']
m.i.loc[2]
m.i[2]
m.droplevel('k')
m.reset_index('c')
m.sort_index(level='c')
m.groupby(level=0).sum()
m.index.get_level_values(1)
m.rename_axis(['a', 'b'])
d.drop([1, 2])
d.index.max()
d.index + 1
ts.index.month
ts.index.to_series().diff()
ts.index.floor('D').unique()
ts.index.to_period('M')
ts.index.strftime('%Y')
m.loc[(slice(2, None), 'hi'), ['y']]
m.i.loc[[1, 3], 'lo']
m.i.loc[1:3, :]
d.x.add_prefix('r')
f.add_suffix('_z', axis=1)
d.axes[1]
"""

POSITIONS = """
d.iloc[3]
f.iloc[-1]
d.iloc[[3, -1, 3], [0, 2]]
d.iloc[2:20:3, 1:]
d.iloc[::-1]
d.i.iloc[5]
d.iloc[5, 1]
d.iloc[np.arange(24) % 2 == 0]
d.head(-3)
d.tail(-3)
"""

RESAMPLING = """
ts.x.resample('D').mean().ffill()
ts.x.resample('D').agg(['sum', 'max'])
ts.x.resample('D').agg(func='sum')
ts.resample('D').size()
ts.x.resample('2D').transform('sum')
ts.groupby('k').resample('3D').sum()
ts.groupby('k').x.resample('3D').mean()
d.groupby('k').resample('W', on='t').i.sum()
ts.groupby('k').resample('20h').max()
ts.groupby('k').resample('ME').size()
ts.groupby('k').resample('2W').agg({'i': 'sum', 'x': 'mean'})
ts.groupby(['k', ts.i > 0]).y.resample('D').first()
ts.groupby('k').x.resample('3D').agg(lambda v: v.sum())
d.groupby('s').resample('2D', on='t', origin='start').i.count()
d.groupby('s', dropna=False).resample('D', on='t').i.sum()
"""

AGGREGATES = """
d.x.idxmax()
d.groupby('k').x.idxmin()
d.groupby('k').get_group(1)
f.agg(['sum', 'max'])
f.agg({'i': 'sum', 'x': 'mean'})
f.agg({'i': ['sum', 'min'], 'x': ['mean', 'min']})
f.agg('sum')
f.agg('sum', axis=1)
f.agg(lo=('i', 'min'), hi=('x', 'max'))
d.x.agg(['min', 'count'])
d.x.agg('mean')
f.corrwith(d.k)
f.corrwith(f * f)
f.agg([np.mean, 'nunique'])
d[['s', 't', 'i']].agg(['min', 'count'])
d.x.agg(top='max', n='count')
f.corrwith(d[['y', 'k']])
f.corrwith(d[['y', 'k']], drop=True)
d.corrwith(d.y[d.b], numeric_only=True)
d.select_dtypes('number').describe()
d.describe(include='all')
d.isna().sum() / len(d) * 100
d.isna().mean().sort_values(kind='stable')
d.x.is_unique
d.pivot_table(index='k', columns='n', values='x')
d.pivot_table(index='k', columns='c', values='i', aggfunc='count')
d.x.mode()
d.x.quantile([0.1, 0.9])
d.s.value_counts(dropna=False, normalize=True).sort_index()
d.s.nunique()
np.sum(d.x)
np.mean(d.x)
d.x.sum() + 1
round(d.y.mean(), 2)
d.x.max() > 3
abs(d.x.min())
d.x.mean().round(1)
np.std(d.y)
np.max(f)
np.sum(f, axis=1)
np.median(d.y)
np.concatenate([d.y, d.x])
"""

ROLLING = """
d.x.rolling(5, min_periods=3).corr(d.y)
d.x.rolling(5, min_periods=3).cov(d.y)
d.y.rolling(5).cov()
f.rolling(5).cov()
f.rolling(5).corr(d.y)
d.y.expanding(3).corr(d.i)
d.y.rolling(4, step=3).sum()
d.y.rolling(4, win_type='triang').sum()
d.groupby('k').y.rolling(3).cov()
d.y.rolling(4, center=True).cov(d.x, ddof=0)
ts.y.rolling('3D').corr(ts.i)
f.rolling(4, min_periods=2).corr()
f.rolling(3, step=2).agg(['sum', 'max'])
f.rolling(5, center=True, win_type='triang').mean()
"""

TWO_FRAMES = """
f.align(f[d.b] * 2)
d.x.align(d.y[d.b], join='inner')
d.x[d.k > 1].align(d.y[d.b], fill_value=0)
f.align(d[['x', 'k']], axis=1)
d.x.combine(d.y, max)
f.combine(f * -1, np.maximum)
f.dot(pd.Series([1, 2, 3], ['i', 'x', 'y']))
d.y.dot(d.i)
f[d.b].align(d.x[d.k > 1], join='right', axis=0)
d.i[d.b].combine(d.k[d.k > 1], max, fill_value=0)
f @ pd.DataFrame([[1, 2], [3, 4], [5, 6]], ['y', 'i', 'x'], ['p', 'q'])
d.y.dot(f)
xd.concat([d.x, d.y], axis=1)
xd.concat([d, e])
xd.get_dummies(d[['k', 'c']])
xd.merge(d, e, on='k', copy=False).sort_values('t', ignore_index=True)
d.merge(e, left_on='k', right_index=True).sort_values('t', ignore_index=True)
d.merge(d.groupby('k').x.mean().rename('mean'), on='k').sort_values('t', ignore_index=True)
f.align(d[['x', 'k']][d.b], join='left', fill_value=0)
"""

TEXT_AND_TIME = """
d.s.str.extractall('(a)(.)')
d.s.str.wrap(4)
d.s.str.encode('utf-8').str.decode('utf-8')
d.s.str.cat(sep='-')
d.s.str.cat(sep='-', na_rep='?')
d.s.str.cat([d.s, d.c], sep='-', na_rep='?')
d.t.dt.date.value_counts().sort_index()
d.t.dt.to_period('W').dt.start_time
d.t.diff().dt.total_seconds()
d.t.max() - d.t.min()
(d.t.max() - d.t).dt.days
d.s.str.extractall('(?P<first>[a-e])(n)?')
d.s.str.extractall('([aeiou])')
d.s.dropna().str.encode('ascii', 'ignore').str.decode('ascii')
d.s.dropna().str.encode('latin-1')
d.s.dropna().str.encode('utf-16').str.decode('utf-16')
d.s[d.k > 9].str.cat(sep=',')
d.c.str.cat()
"""

GROUPS = """
d.groupby(d.t.dt.date).x.sum()
d.groupby(pd.Grouper(key='t', freq='W')).x.sum()
d.groupby('k').x.nlargest(2)
d.groupby('k').x.agg(lambda g: g.max() - g.min())
d.groupby('k').s.agg(lambda g: ','.join(g.dropna()))
d.groupby('k').filter(lambda g: len(g) > 4)
d.groupby('k').x.rolling(2).mean()
d.groupby('k').ffill()
d.groupby('k').agg({'x': ['mean', 'sum'], 's': 'first'}).reset_index()
g = d.groupby('k').agg({'x': ['mean', 'sum']}); g.columns = ['_'.join(c) for c in g.columns]; g
g = d.groupby('k').agg({'x': ['mean', 'sum']}); g.columns = g.columns.droplevel(0); g
d.groupby('k').x.mean().sort_values(ascending=False).head(2)
d.groupby('k').x.sum() / d.x.sum()
d.k.map(d.groupby('k').x.mean())
d.loc[d.groupby('k').y.idxmax()]
d.groupby('k').i.agg(set)
d.groupby('k').i.agg(list)
"""

ROW_WISE = """
xd.isna(d.x)
d.sort_values('s', key=lambda v: v.str.lower(), kind='stable')
d.sort_values(['k', 'y']).drop_duplicates('k', keep='last')
d.assign(z=lambda v: v.x * 2, w=lambda v: v.z + 1)
d.assign(z=np.where(d.b, 1, 0))
d.assign(z=1, q='a', r=None, u=pd.Timestamp('2020'))
d.loc[d.b, 'x'] = 0; d
d.loc[3:5, 'x'] = 0; d
d['s'] = d.s.str.lower(); del d['c']; d
d[['p', 'q']] = d.s.str.split(' ', n=1, expand=True); d
d.columns = d.columns.str.upper(); d
d.index = d.t; d
d.rename(columns=str.upper)
(f - f.mean()) / f.std()
f.fillna(f.mean())
f.div(f.sum(axis=1), axis=0)
f[f > 0]
f.clip(f.quantile(0.1), f.quantile(0.9), axis=1)
f.round({'y': 1})
f.apply(lambda r: r.i + r.y, axis=1)
d.query('s in ["ant", "Bee"] and x > 0')
d.query('s.str.startswith("a")')
d.eval('z = i * 2 + x')
d.astype({'i': 'float32', 's': 'category', 'k': str})
d.s.astype('string[pyarrow]')
d.x.astype(str)
d.x.round().astype('Int64')
d.x.between(0, 5)
d.x.map('{:.1f}'.format)
d.x.case_when([(d.b, 1), (d.k > 2, d.y)])
d.k.isin(e.k)
np.log1p(d.x.abs())
np.maximum(d.x, 0)
np.isnan(d.x)
np.round(d.y, 2)
d.c.cat.codes
d.c == 'lo'
d.sample(frac=1, random_state=0).sort_index()
d.x.sort_values(key=abs, kind='stable')
d.loc[20:, 'new'] = 1; d
"""

SIZES = """
f.memory_usage(index=False)
d.y.memory_usage(index=False)
d.y.nbytes
list(d.itertuples())[0][1]
len(d.index)
d.shape[0]
d.x.size
d.x.values
d.duplicated('k').sum()
f.memory_usage(index=False).sum()
"""

TOPICS = [
    INTEGERS_WITH_GAPS,
    NARROW_TOTALS,
    VALUES_THAT_DO_NOT_FIT,
    DECIMALS,
    LABELS,
    POSITIONS,
    RESAMPLING,
    AGGREGATES,
    ROLLING,
    TWO_FRAMES,
    TEXT_AND_TIME,
    GROUPS,
    ROW_WISE,
    SIZES,
]

MISTAKES = """
d.x.where(d.k > 9).idxmax()
d.x.idxmax(skipna=False)
d.x.where(d.k > 0).groupby(d.k).idxmin()
d[['x']].idxmax(axis=1)
d.groupby('k').get_group(99)
d.groupby('k').get_group(99).x.sum()
d.loc[[99]]
d.iloc[[99]]
d.c.where(d.b).fillna('none')
d.n.fillna('none')
d.k.replace({0: 'a'}).astype('int64')
f.dot(pd.Series([1], ['i']))
"""

REFUSED = {
    "d.x.corr(d.y, method='kendall')": "method='kendall'",
    "ts.x.resample('6h').ffill()": "ffill",
    "d.groupby('k').x.rolling(3, step=2).sum()": "step=",
    "f.rolling(3).cov(f)": "other=",
    "f.agg([lambda column: 1])": "built-in",
    "f.corrwith(f, axis=1)": "axis=1",
    "xd.to_numeric(d.s, downcast='float')": "downcast=",
}


@pytest.mark.parametrize("text", lines("".join(TOPICS)))
def test_a_call_gives_pandas_answer(text):
    check(text)


@pytest.mark.parametrize("text", lines(MISTAKES))
def test_a_mistake_raises_what_pandas_raises(text):
    with pytest.raises((ValueError, TypeError, LookupError)) as in_pandas:
        run(text, pd)
    with pytest.raises(in_pandas.type):
        plait.compute(run(text, dd))


@pytest.mark.parametrize(("text", "named"), REFUSED.items())
def test_what_cannot_be_honoured_is_refused_by_name(text, named):
    with pytest.raises(NotImplementedError, match=re.escape(named)):
        run(text, dd)


@pytest.mark.parametrize("text", ["money / 8", "money / money", "money * 1.5", "money ** 2"])
def test_inexact_arithmetic_on_decimals_gives_floats(text):
    expected = run(f"money = money.astype(float); {text}", pd)
    pd.testing.assert_series_equal(run(text, dd).compute(), expected)
